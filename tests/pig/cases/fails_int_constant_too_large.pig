people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
a = FOREACH people GENERATE 3000000000;
STORE a INTO '$out/a';
