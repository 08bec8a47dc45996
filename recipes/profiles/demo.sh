# Seconds per system, for the synthetic dialogues of recipes/demo.sh.
joint_bpe=(--joint-bpe --bpe-merges 1000)
separate_bpe=("${joint_bpe[@]}")
updates=${updates:-600} units_per_update=32 savepoints=8
training=(--arch ctx_lstm_tiny --num-workers 0 --lr 0.01
    --lr-scheduler polynomial_decay --warmup-updates $((updates / 20)) --total-num-update "$updates")
combine=average
search=(--beam 4)
