# Six passes over 120,000 units: up to half an hour per system on a CPU with bf16, and three times that without.
joint_bpe=(--joint-bpe --bpe-merges 4000)
separate_bpe=("${joint_bpe[@]}")
updates=${updates:-11520} units_per_update=64 savepoints=16
training=(--arch ctx_lstm_small --dropout 0.1 --label-smoothing 0.1 --num-workers 0
    --lr 0.004 --weight-decay 0.05 --adam-betas '(0.9, 0.98)'
    --lr-scheduler polynomial_decay --warmup-updates $((updates / 25)) --total-num-update "$updates")
combine=average
search=(--beam 8)
