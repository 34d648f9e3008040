# For clusters that start jobs through DeepSpeed. It only launches: no ZeRO stage is supported.
# Unmeasured: it has never been run.
compute_environment: LOCAL_MACHINE
distributed_type: DEEPSPEED
deepspeed_config:
  zero_stage: 0
  deepspeed_multinode_launcher: standard
num_machines: 1
num_processes: 2
