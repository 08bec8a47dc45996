# The paper's set-up, for all of OpenSubtitles on a GPU: HNMT's sizes, training and search, and the paper's BPE.
# The paper gives neither its batch size nor its number of updates; these make three passes over 13.5 million units.
separate_bpe=(--bpe-merges 30000)
joint_bpe=(--joint-bpe --bpe-merges 60000 --bpe-threshold 50)
updates=${updates:-320000} units_per_update=128 savepoints=64
training=(--arch ctx_lstm --lr 0.001)
combine=ensemble
search=(--beam 8 --length-alpha 0.01 --coverage-penalty 0.4 --overattention-penalty 1)
