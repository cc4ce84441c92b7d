# As ../profile, for Snakemake 8 and later. It needs snakemake-executor-plugin-cluster-sync.
executor: cluster-sync
cluster-sync-submit-cmd: >-
  allot exec -c {threads} -g {resources.gpus} --mem {resources.mem_mb} --name {rule} --
default-resources: [gpus=0, mem_mb=100]
jobs: 100
