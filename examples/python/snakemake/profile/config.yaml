# A Snakemake profile that runs each job through allot, on the cores and GPUs that its rule asks for.
cluster-sync: allot exec -c {threads} -g {resources.gpus} --mem {resources.mem_mb} --name {rule} --
default-resources: [gpus=0, mem_mb=100]
# allot's queue decides what runs, so Snakemake may submit all that is ready.
jobs: 100
