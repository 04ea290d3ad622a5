people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
a = FOREACH people GENERATE (biginteger)name;
STORE a INTO '$out/a';
