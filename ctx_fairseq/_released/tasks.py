from ..tasks import checks as cautions
from ..tasks import checks as refusals
