people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
a = FOREACH people GENERATE age * 0.1F, (double)(age * 0.1F), age + 0.1F + 0.0, (long)age / 3.0F, 0.1F + 0.0;
STORE a INTO '$out/a';
