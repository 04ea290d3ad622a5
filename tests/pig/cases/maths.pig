doubles = LOAD '$data/doubles.txt' AS (d:double);
people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
results = FOREACH doubles GENERATE d, ROUND(d), FLOOR(d), CEIL(d), ABS(d), SQRT(d);
STORE results INTO '$out/results';
of_ints = FOREACH (FILTER people BY age IS NOT NULL) GENERATE ABS(age), ROUND((float)score), FLOOR(age), ROUND(LOG(age) * 1000), ROUND(LOG10(age) * 1000), ROUND(EXP(score) * 1000);
STORE of_ints INTO '$out/of_ints';
