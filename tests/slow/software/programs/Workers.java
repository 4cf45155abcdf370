import java.nio.ByteBuffer;
import java.util.stream.IntStream;

/** The JIT, the collector, native buffers, a child, and the faults that the JVM handles itself. */
public class Workers {
    static int recurse(int depth) {
        return recurse(depth + 1) + 1;
    }

    static int length(String text) {
        try {
            return text.length();
        } catch (NullPointerException expected) {
            return ByteBuffer.allocateDirect(4096).capacity();
        }
    }

    public static void main(String[] arguments) throws Exception {
        System.out.println(IntStream.range(0, 5_000_000).parallel()
                .map(number -> length(number % 1000 == 999 ? null : "n" + number)).sum());
        try {
            recurse(0);
        } catch (StackOverflowError expected) {
            System.out.println("overflow");
        }
        System.out.println(new ProcessBuilder("false").start().waitFor());
    }
}
