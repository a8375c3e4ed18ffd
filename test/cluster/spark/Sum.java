import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.IntStream;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;

/** Has executors add the numbers to 100, waits for the file /tmp/go, and adds those to 1000. */
public final class Sum {
    public static void main(String[] arguments) throws InterruptedException {
        try (JavaSparkContext spark = new JavaSparkContext(new SparkConf())) {
            System.out.println("first sum: " + sumTo(spark, 100));
            while (!Files.exists(Path.of("/tmp/go"))) {
                Thread.sleep(200);
            }
            System.out.println("second sum: " + sumTo(spark, 1000));
        }
    }

    static int sumTo(JavaSparkContext spark, int last) {
        return spark.parallelize(IntStream.rangeClosed(1, last).boxed().toList(), 2)
                .reduce(Integer::sum);
    }
}
