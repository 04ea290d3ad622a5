people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
doubles = LOAD '$data/doubles.txt' AS (d:double);
integers = FOREACH people GENERATE age / 0, (long)age / (age - age), (age > 1000 ? age % (age - age) : 1);
STORE integers INTO '$out/integers';
reals = FOREACH doubles GENERATE d, 1.0 / d, d / d, d / 0.0, d / 0, 1.0F / (float)d, d / 10, d / 3.0, d / 49.0, (float)d / 10.0F;
STORE reals INTO '$out/reals';
tenths = FOREACH people GENERATE age / 10.0, age / 49.0, score / 100;
STORE tenths INTO '$out/tenths';
