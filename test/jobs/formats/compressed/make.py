"""Makes the samples in this folder. It needs bzip2, xz, zstd and lz4 on the path, and pyspark with Java."""

import glob, os, shutil, subprocess, tempfile, zipfile
from pyspark.sql import SparkSession

os.chdir(os.path.dirname(os.path.abspath(__file__)))

# compression.test.ts makes the same lines. The long text fills several blocks of every codec.
LINES = {name: [f"row {i * i % 101} é" for i in range(count)] for name, count in [("short", 30), ("long", 40000)]}
TEXTS = {name: "".join(f"{line}\n" for line in lines).encode() for name, lines in LINES.items()}

for name, command in {
    "short.bz2": "bzip2", "long.bz2": "bzip2 -1",
    "short.xz": "xz", "long.xz": "xz -9 -T2 --block-size=100000 --check=crc32",
    "short.zst": "zstd", "long.zst": "zstd -19",
    "short.sized.zst": f"zstd --no-check --stream-size={len(TEXTS['short'])}",
    "short.wide.zst": "zstd --long=31",
    "short.lz4": "lz4", "long.lz4": "lz4 -B4 -BD -BX",
}.items():
    with open(name, "wb") as file:
        subprocess.run(command.split(), input=TEXTS[name.split(".")[0]], stdout=file, check=True)

for tool, suffix in [("bzip2", "bz2"), ("xz", "xz"), ("zstd", "zst"), ("lz4", "lz4")]:
    with open(f"empty.{suffix}", "wb") as file:
        subprocess.run([tool], input=b"", stdout=file, check=True)

for name, text in TEXTS.items():
    with zipfile.ZipFile(f"{name}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("rows.txt", text)

spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").config("spark.driver.host", "127.0.0.1").getOrCreate()
for name, lines in LINES.items():
    for codec in ["Snappy", "Lz4"]:
        with tempfile.TemporaryDirectory() as folder:
            rows = spark.sparkContext.parallelize(lines, 1)
            rows.saveAsTextFile(f"{folder}/out", f"org.apache.hadoop.io.compress.{codec}Codec")
            shutil.copy(glob.glob(f"{folder}/out/part-*")[0], f"{name}.hadoop.{codec.lower()}")
