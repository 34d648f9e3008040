# Each process holds a slice of the frozen weights. Unmeasured on GPUs.
compute_environment: LOCAL_MACHINE
distributed_type: FSDP
fsdp_config:
  fsdp_version: 2
num_machines: 1
num_processes: 2
