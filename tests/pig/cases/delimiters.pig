commas = LOAD '$data/sentences.txt' USING PigStorage(',') AS (a:chararray, b:chararray);
STORE commas INTO '$out/piped' USING PigStorage('|');
STORE commas INTO '$out/control' USING org.apache.pig.builtin.PigStorage('\u0001');
