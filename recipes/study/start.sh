# The profile that tuning.sh starts from. It names every size, so that it stays put when the defaults move.
source "$recipes/profiles/cpu.sh"
training=(--arch ctx_lstm_small --embed-dim 192 --encoder-hidden-size 160 --decoder-hidden-size 256
    --embeddings separate --dropout 0.1 --recurrent-dropout 0.1 --output-dropout 0.1 --label-smoothing 0.1
    --num-workers 0 --lr 0.004 --adam-betas '(0.9, 0.98)' --disable-validation
    --lr-scheduler polynomial_decay --warmup-updates $((updates / 25)) --total-num-update "$updates")
search=(--beam 4 --lenpen 1 --coverage-penalty 0 --overattention-penalty 0)
