import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;

/** Loads most of the classes that a job needs, with no cluster. */
public final class Rehearsal {
    public static void main(String[] arguments) {
        try (var client = new KubernetesClientBuilder().withConfig(Config.empty()).build()) {
            var json = client.getKubernetesSerialization();
            json.unmarshal(json.asJson(new PodBuilder().withNewSpec().endSpec().build()), Pod.class);
        }
        SparkConf conf = new SparkConf().set("spark.ui.enabled", "false").set("spark.driver.host", "127.0.0.1");
        try (var spark = new JavaSparkContext("local", "rehearsal", conf)) {
            Sum.sumTo(spark, 10);
        }
    }
}
