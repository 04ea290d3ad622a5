people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
result = FOREACH (GROUP (FILTER people BY age > 99) ALL) GENERATE COUNT($1);
STORE result INTO '$out/result';
