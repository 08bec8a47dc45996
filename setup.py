"""Build ctx_fairseq, with the start-up hook that lets fairseq 0.12.2 load on current Python."""

import platform
import re
import sys
from pathlib import Path

from setuptools import Extension, find_packages, setup
from setuptools.command.build_py import build_py

# fairseq fails on 3.14. pip would download torch before it looked at python_requires.
if not (3, 10) <= sys.version_info < (3, 14):
    sys.exit(f"ctx_fairseq needs Python 3.10 to 3.13, not {platform.python_version()}")

HERE = Path(__file__).parent
HOOK = "ctx_fairseq/ctx_fairseq_startup.pth"
PRETRAINED = ["transformers>=5.27,<6", "protobuf"]


def kernels() -> list[Extension]:
    """The CPU kernels, once for each instruction set. They are optional: torch operations stand in for them."""
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        return []
    files = sorted(str(path.relative_to(HERE)) for path in (HERE / "ctx_fairseq/models/kernels/cpp").iterdir())
    flags = "-std=c++17 -O3 -g0 -mfma -fopenmp -ffp-contract=fast -fno-math-errno -fvisibility=hidden"
    avx512 = "-mavx512f -mavx512dq -mavx512bw -mavx512vl -Wno-uninitialized"
    builds = {"avx2": "-mavx2", "avx512": avx512, "avx512bf16": f"{avx512} -mavx512bf16"}
    return [
        Extension(
            f"ctx_fairseq.models.kernels._{name}",
            sources=[file for file in files if file.endswith(".cpp")],
            depends=files,
            extra_compile_args=f"{flags} {instructions}".split(),
            extra_link_args=["-fopenmp"],
            optional=True,
        )
        for name, instructions in builds.items()
    ]


class BuildWithHook(build_py):
    """Put the hook at the top of site-packages, for wheels and editable installs alike."""

    def run(self) -> None:
        super().run()
        top = self.get_finalized_command("install").install_lib if self.editable_mode else self.build_lib
        self.mkpath(top)
        self.copy_file(HOOK, top)


setup(
    name="ctx_fairseq",
    version=re.findall(r'__version__ = "(.+)"', (HERE / "ctx_fairseq/__init__.py").read_text(encoding="utf-8"))[0],
    description="Machine translation with context, as a fairseq plugin",
    long_description=(HERE / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    python_requires=">=3.10,<3.14",  # also checked above, and in the Makefile
    packages=[
        *find_packages(include=["ctx_fairseq", "ctx_fairseq.*"]),
        *(f"ctx_{name}" for name in find_packages(include=["preprocessing", "preprocessing.*"])),
    ],
    package_dir={"ctx_preprocessing": "preprocessing"},
    package_data={
        "ctx_fairseq.experiment": ["profiles/*.toml"],
        "ctx_fairseq.analysis.quality": ["rules/*.json"],
        "ctx_fairseq.analysis.discourse": ["*_rules/*.json"],
        "ctx_fairseq.reporting": ["static/*"],
    },
    include_package_data=False,
    install_requires=[
        "fairseq==0.12.2",
        "torch>=2.6",  # the first release that loads checkpoints with weights_only by default
        "numpy",
        "scipy>=1.10",
        "msgspec>=0.18",
        "langcodes>=3.5",
        "sacrebleu>=2.4,<3",  # analysis/quality/metrics.py calls one of its private methods
        "sacremoses>=0.1.1",
        "subword-nmt>=0.3.8",
        "sentencepiece>=0.2",
        "filelock>=3.30",
        "matplotlib>=3.7",
        "platformdirs>=4",
        "pysubs2>=1.8",
        "tomli; python_version < '3.11'",  # msgspec reads TOML with it
        "regex>=2023.6.3",
        "anyascii",
        "babel",  # the languages' names, for a prompt
        "openai>=1.45",
        "sentence-splitter>=1.4",  # ctxpro's published rule rests on this one
        "tqdm",
        "webencodings",
    ],
    extras_require={
        "pretrained": PRETRAINED,
        "dev": [*PRETRAINED, "pytest", "pytest-xdist", "hypothesis", "ruff", "mypy", "import-linter>=2.18"],
        "browser": ["playwright"],
        "ctranslate2": ["ctranslate2"],
        "marian": ["pymarian"],
    },
    entry_points={"console_scripts": ["ctx-fairseq = ctx_fairseq.cli:main"]},
    ext_modules=kernels(),
    cmdclass={"build_py": BuildWithHook},
)
