people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
result = FOREACH people GENERATE age, (long)age;
STORE result INTO '$out/result';
