import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import org.apache.pig.PigRunner;
import org.joda.time.DateTimeZone;

/** Runs Pig once for each line of tab-separated arguments, and prints each exit code. */
public class RunScripts {
    public static void main(String[] unused) throws Exception {
        PrintStream codes = System.out;
        System.setOut(System.err);
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            DateTimeZone.setDefault(DateTimeZone.UTC); // a script may have changed it
            codes.println(PigRunner.run(line.split("\t"), null).getReturnCode());
            codes.flush();
        }
        System.exit(0);
    }
}
