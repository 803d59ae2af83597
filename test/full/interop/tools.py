"""Usage: tools.py OURS THEIRS FILTER...

DuckDB, pyarrow and Spark each read the folders in OURS, and write what they read to THEIRS.
Prints their rows as JSON, with the ids of the Parquet rows that pass each SQL FILTER.
"""

import datetime
import decimal
import json
import math
import sys
from pathlib import Path

import duckdb
import pyarrow
import pyarrow.csv
import pyarrow.dataset
from pyspark.sql import SparkSession


class DuckDB:
    def read(self, folder, form):
        reader = {"parquet": "read_parquet", "csv": "read_csv", "jsonl": "read_json"}[form]
        # DuckDB guesses the quote from the first files, which may have none.
        options = ", quote = '\"', escape = '\"'" if form == "csv" else ""
        return duckdb.sql(f"FROM {reader}('{folder}/**/part-*'{options})")

    def table(self, rows):
        return rows.to_arrow_table()

    def write(self, rows, folder, form, partition_by):
        if form == "jsonl" and partition_by:
            return  # DuckDB does not partition JSON.
        options = f"FORMAT {'json' if form == 'jsonl' else form}"
        options += ", PARTITION_BY (place)" if partition_by else ", PER_THREAD_OUTPUT"
        rows.query("source", f"COPY source TO '{folder}' ({options})")


class Arrow:
    CSV = pyarrow.dataset.CsvFileFormat(
        pyarrow.csv.ParseOptions(newlines_in_values=True),
        convert_options=pyarrow.csv.ConvertOptions(strings_can_be_null=True),
    )

    def read(self, folder, form):
        if form == "parquet":
            return pyarrow.dataset.dataset(folder, partitioning="hive")
        # pyarrow takes the types of text from the first file alone, and refuses an empty file of JSON.
        typed = self.read(folder.with_name("parquet-whole"), "parquet").schema
        names = ["id", "place", "text", "big", "real", "flag"] + (["tags", "point"] if form == "jsonl" else [])
        return pyarrow.dataset.dataset(
            [str(part) for part in folder.rglob("part-*") if part.stat().st_size > 0],
            schema=pyarrow.schema(map(typed.field, names)),
            format=self.CSV if form == "csv" else "json",
            partitioning="hive",
            partition_base_dir=str(folder),
        )

    def table(self, rows):
        return rows.to_table()

    def write(self, rows, folder, form, partition_by):
        if form != "jsonl":  # pyarrow writes no JSON.
            pyarrow.dataset.write_dataset(
                rows, folder, format=form, partitioning=partition_by, partitioning_flavor=partition_by and "hive"
            )


class Spark:
    CSV = {"header": True, "escape": '"', "multiLine": True, "inferSchema": True}

    def __init__(self):
        settings = {
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
            "spark.sql.codegen.wholeStage": "false",
            "spark.sql.session.timeZone": "UTC",
        }
        self.session = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()

    def read(self, folder, form):
        options = self.CSV if form == "csv" else {}
        return self.session.read.load(str(folder), "json" if form == "jsonl" else form, **options)

    def table(self, rows):
        return rows.toArrow()

    def write(self, rows, folder, form, partition_by):
        options = {**self.CSV, "ignoreLeadingWhiteSpace": False, "ignoreTrailingWhiteSpace": False}
        options = options if form == "csv" else {"ignoreNullFields": False}
        rows.write.save(str(folder), "json" if form == "jsonl" else form, partitionBy=partition_by, **options)


def plain(value):
    """What JSON cannot hold becomes text, as in `plain` of interop.test.ts."""
    if isinstance(value, dict):
        return {name: plain(field) for name, field in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if isinstance(value, (int, decimal.Decimal)) and not isinstance(value, bool):
        return int(value) if abs(value) < 2**53 and value % 1 == 0 else str(value)
    if isinstance(value, datetime.datetime):
        return value.astimezone(datetime.UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    if isinstance(value, datetime.date):
        return value.isoformat()
    return value.hex() if isinstance(value, bytes) else value


def main(ours, theirs, *filters):
    duckdb.sql("SET autoinstall_known_extensions = false")
    tools = {"duckdb": DuckDB(), "pyarrow": Arrow(), "spark": Spark()}
    report = {}
    for name, tool in tools.items():
        found = report[name] = {}
        for folder in Path(ours).glob("*-*"):
            form, layout = folder.name.split("-")
            try:
                rows = tool.read(folder, form)
                found[folder.name] = plain(tool.table(rows).to_pylist(maps_as_pydicts="strict"))
                partition_by = ["place"] if layout == "partitioned" else None
                tool.write(rows, Path(theirs, f"{name}-{folder.name}"), form, partition_by)
            except Exception as error:  # Fails this folder's test and no other.
                found[folder.name] = repr(error)
        if name != "pyarrow":
            rows = tool.read(Path(ours, "parquet-whole"), "parquet")
            found["ids"] = {sql: sorted(tool.table(rows.filter(sql))["id"].to_pylist()) for sql in filters}
    print(json.dumps(report))


main(*sys.argv[1:])
