# Fine-tuning an imported model. T5 wants a far higher learning rate than Marian, mBART and NLLB.
updates=${updates:-600} units_per_update=16 savepoints=4
[[ $(basename "$pretrained") == *[tT]5* ]] && rate=0.001 || rate=0.00003
training=(--arch ctx_pretrained --freeze-embeddings --num-workers 0 --max-tokens 2000 --clip-norm 1
    --lr "$rate" --adam-betas '(0.9, 0.98)'
    --lr-scheduler polynomial_decay --warmup-updates $((updates / 25)) --total-num-update "$updates")
combine=last
search=(--beam 5 --target-context own)
