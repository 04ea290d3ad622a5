people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
a = FOREACH people GENERATE age + 2147483647, age * 2147483647, (long)age + 9223372036854775807L, (int)(age + 4294967296L), (int)(age * 3000000000L);
STORE a INTO '$out/a';
