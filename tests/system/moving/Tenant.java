import java.util.concurrent.CountDownLatch;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.cache.CuratorCache;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.retry.RetryForever;

/** Takes the lock /mutex and keeps it, follows /config, and prints all that happens to it. */
public class Tenant {
    public static void main(String[] arguments) throws Exception {
        CuratorFramework curator =
            CuratorFrameworkFactory.newClient(arguments[0], 60_000, 60_000, new RetryForever(100));
        curator.getConnectionStateListenable().addListener((c, state) -> System.out.println(state));
        curator.start();
        CuratorCache cache = CuratorCache.build(curator, "/config");
        cache.listenable().addListener(
            (type, before, after) -> System.out.println("saw " + new String(after.getData())));
        cache.start();
        new InterProcessMutex(curator, "/mutex").acquire();
        System.out.println("holding");
        new CountDownLatch(1).await();
    }
}
