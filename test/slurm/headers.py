"""Draws the options of batch jobs, in all the ways that people ask for things."""

TASKS = ["", "--ntasks={few}", "--nodes={nodes}", "--nodes={nodes} --ntasks-per-node={two}",
         "--nodes={nodes} --ntasks={few}", "--nodes={nodes} --ntasks-per-socket={two}",
         "--nodes={nodes} --exclusive", "--nodes={nodes} --mincpus=2",
         "--ntasks={few} --ntasks-per-core=1", "--ntasks={few} --overcommit",
         "--ntasks={few} --distribution=cyclic"]
CPUS = ["", "", "--cpus-per-task={two}", "--hint=nomultithread", "--threads-per-core=1"]
MEMORY = ["", "--mem={mib}", "--mem-per-cpu={mib}", "--mem=0"]
GPUS = ["", "--gres=gpu:{two}", "--gres=gpu:tesla:{two}", "--gpus={few}", "--gpus=tesla:{few}",
        "--gpus-per-node={two}", "--gpus-per-task={two}", "--gpus-per-task=1 --gpu-bind=single:1",
        "--gpus-per-socket=1 --sockets-per-node=1", "--gpus={few} --ntasks-per-gpu=1",
        "--gpus={two} --cpus-per-gpu=1", "--gpus={two} --mem-per-gpu={mib}"]
SHARDS = ["--gres=shard:{few}"] * 3
OTHERS = ["", "", "--export=NONE", "--export=HOME", "--array=0-1", "--array=3"]


def draw(random, has_shards, is_component=False):
    kinds = [TASKS, CPUS, MEMORY, GPUS + (SHARDS if has_shards else [])]
    text = " ".join(map(random.choice, kinds if is_component else [*kinds, OTHERS]))
    return text.format(few=random.randint(1, 4), two=random.randint(1, 2),
                       nodes=random.randint(1, 2 if is_component else 3),
                       mib=random.choice([300, 450, 700])).split()
