"""Writes the Parquet files beside it. Run it with the Python that `test/bench/rivals/rival setup` installs."""

import base64
import os
import shutil
import tempfile
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pyarrow.parquet.encryption as pe
from pyspark.sql import SparkSession

HERE = Path(__file__).parent

DUCKDB_TYPES = """
select true as flag, (-128)::int1 as tiny, 4294967295::uint32 as u32, 42::int8 as small64,
  (-9223372036854775808)::int8 as i64, 18446744073709551615::uint64 as u64, 0.5::float as f32, 0.1::double as f64,
  -0.05::decimal(4,2) as d32, 1234567890123456.70::decimal(18,2) as d64,
  '-1234567890123456789012345678.0123456789'::decimal(38,10) as d128, 7::decimal(5,0) as whole,
  chr(65279) || 'é😀' as text, '\\x00\\xFF'::blob as blob, 'b'::enum('a', 'b') as choice,
  '{"id": 9007199254740993}'::json as json, '00112233-4455-6677-8899-aabbccddeeff'::uuid as uuid,
  date '1969-12-31' as day, date '0044-03-15 (BC)' as ancient, time '24:00:00' as midnight,
  timestamp '1969-12-31 23:59:59.999999' as micros, timestamp_ms '2024-02-29 01:02:03.004' as millis,
  timestamp_ns '2024-02-29 01:02:03.123456789' as nanos, timestamptz '2024-02-29 01:02:03+02' as instant,
  timestamp 'infinity' as never, interval '14 months 3 days 5 milliseconds' as span,
  [[1, null], [], null] as lists, map {1: 'one', 2: null} as numbers, map {'__proto__': [1]} as names,
  {'a': [{'b': 1}, null], '__proto__': 2} as struct, null as nothing
"""

SPARK_TYPES = """
select 9007199254740993L as id, cast('-12345678901234567890.12' as decimal(22,2)) as price, 1.5BD as rate,
  timestamp '1969-12-31 23:59:59.999999Z' as instant, timestamp_ntz '2024-02-29 01:02:03' as wall,
  date '2024-02-29' as day, x'00ff' as blob, array(1, null) as holes, array(array(1, 2), array(3)) as lists,
  array(named_struct('a', 1)) as items, map('k', named_struct('a', 1, 'b', cast(null as string))) as pairs
"""

SPARK_FAR = "select explode(array(timestamp '+290000-12-30 23:00:00.000001Z', timestamp '9999-12-31 03:00:00Z')) as far"


def write_duckdb():
    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    db.sql(f"create table t as {DUCKDB_TYPES}")
    db.sql("insert into t default values")
    db.sql(f"copy t to '{HERE}/duckdb.parquet'")
    db.sql(f"copy (from t limit 0) to '{HERE}/empty.parquet'")


def write_spark():
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1"}
    spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    for name, is_legacy, codec in [("spark", "false", "snappy"), ("spark-legacy", "true", "lz4")]:
        spark.conf.set("spark.sql.parquet.writeLegacyFormat", is_legacy)
        with tempfile.TemporaryDirectory() as folder:
            spark.sql(SPARK_TYPES).write.parquet(folder, mode="overwrite", compression=codec)
            shutil.copy(next(Path(folder).glob("*.parquet")), HERE / f"{name}.parquet")
    with tempfile.TemporaryDirectory() as folder:
        spark.sql(SPARK_FAR).write.parquet(folder, mode="overwrite")
        shutil.copy(next(Path(folder).glob("*.parquet")), HERE / "spark-far.parquet")
    spark.stop()


def write_groups():
    """Three row groups of many pages, with a codec and an encoding for each column."""
    rows = [
        {
            "id": n,
            "city": None if n % 7 == 0 else f"city {n % 5}",
            "tags": None if n % 11 == 0 else [f"tag {n + k}" for k in range(n % 4)],
            "half": n / 2,
            "even": n % 2 == 0,
            "code": bytes([n % 3]),
        }
        for n in range(120)
    ]
    codecs = {"id": "none", "city": "gzip", "tags.list.element": "zstd", "half": "brotli", "even": "lz4", "code": "snappy"}
    encodings = {"id": "DELTA_BINARY_PACKED", "tags.list.element": "DELTA_BYTE_ARRAY", "half": "BYTE_STREAM_SPLIT"}
    for version, column_encoding in [(1, None), (2, encodings)]:
        pq.write_table(
            pa.Table.from_pylist(rows), HERE / f"groups-v{version}.parquet",
            row_group_size=40, data_page_size=1, write_batch_size=16, data_page_version=f"{version}.0",
            compression=codecs, use_dictionary=["city", "code"], column_encoding=column_encoding,
            write_page_checksum=version == 1, write_statistics=False, store_schema=False,
        )


def write_units():
    """The same moments and prices, in each form that a writer may choose."""
    columns = {unit: pa.array([1_709_168_523_004], pa.timestamp("ms", "UTC")).cast(pa.timestamp(unit, "UTC")) for unit in ["ms", "us", "ns"]}
    pq.write_table(pa.table(columns), HERE / "units.parquet", store_schema=False)
    pq.write_table(pa.table(columns), HERE / "units-int96.parquet", store_schema=False, use_deprecated_int96_timestamps=True)
    prices = ["9.5", "120", "0", "-0.0000001", "0.1", "0.10000000000000000001", "10000000000000000"]
    column = pa.array(map(Decimal, prices), pa.decimal128(38, 20))
    pq.write_table(pa.table({"price": column}), HERE / "prices.parquet", store_schema=False)


def write_keys_only():
    """No writer at hand leaves out a map's values, so this writes a list and changes its annotations to MAP."""
    path = HERE / "keys-only.parquet"
    keys = pa.array([[1, 2], [], None], pa.list_(pa.field("key", pa.int32(), nullable=False)))
    pq.write_table(pa.table({"keys": keys}), path, store_schema=False, use_compliant_nested_type=False)
    as_list, as_map = bytes.fromhex("15064c3c0000"), bytes.fromhex("15024c2c0000")
    assert path.read_bytes().count(as_list) == 1
    path.write_bytes(path.read_bytes().replace(as_list, as_map))


class PlainKeys(pe.KmsClient):
    def wrap_key(self, key, _name):
        return base64.b64encode(key)


def write_odd():
    columns = [
        ("half", pa.array([1.5], pa.float16())),
        ("clock", pa.array([3_723_004], pa.time32("ms"))),
        ("latin1", pa.array([b"caf\xe9"]).view(pa.string())),
        ("twin", pa.array([1])),
        ("twin", pa.array([2])),
    ]
    names, arrays = zip(*columns)
    pq.write_table(pa.table(list(arrays), names=names), HERE / "odd.parquet", store_schema=False)
    factory = pe.CryptoFactory(lambda _: PlainKeys())
    for name, plaintext_footer in [("encrypted", False), ("encrypted-column", True)]:
        config = pe.EncryptionConfiguration("k", column_keys={"k": ["secret"]}, plaintext_footer=plaintext_footer)
        properties = factory.file_encryption_properties(pe.KmsConnectionConfig(), config)
        table = pa.table({"open": [1], "secret": [2]})
        pq.write_table(table, HERE / f"{name}.parquet", encryption_properties=properties, store_schema=False)


write_duckdb()
write_groups()
write_odd()
write_units()
write_keys_only()
write_spark()
