people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
result = FOREACH people GENERATE score % 2;
STORE result INTO '$out/result';
