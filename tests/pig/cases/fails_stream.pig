people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
result = STREAM people THROUGH `false`;
STORE result INTO '$out/result';
