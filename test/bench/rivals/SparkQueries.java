import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.spark.sql.SparkSession;

/**
 * Usage: SparkQueries TABLES OUTPUT PASSES SQL_FILE... Each folder in TABLES is a table. Every pass runs all the queries,
 * in one session, and writes the rows of NAME.sql to OUTPUT/NAME.
 */
public class SparkQueries {
  public static void main(String[] args) throws IOException {
    try (SparkSession spark = SparkSession.builder().getOrCreate()) {
      for (File table : new File(args[0]).listFiles(File::isDirectory)) {
        spark.read().parquet(table.getPath()).createOrReplaceTempView(table.getName());
      }
      for (int pass = 0; pass < Integer.parseInt(args[2]); pass++) {
        for (int i = 3; i < args.length; i++) {
          Path file = Path.of(args[i]);
          String name = file.getFileName().toString().replaceFirst("\\.sql$", "");
          String text = Files.readString(file);
          long start = System.nanoTime();
          spark.sql(text).write().mode("overwrite").parquet(args[1] + "/" + name);
          System.out.println("query_seconds " + name + " " + (System.nanoTime() - start) / 1e9);
        }
      }
    }
  }
}
