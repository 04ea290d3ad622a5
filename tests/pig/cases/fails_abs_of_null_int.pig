people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
a = FOREACH people GENERATE ABS(age);
STORE a INTO '$out/a';
