people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
a = FOREACH people GENERATE name;
b = FOREACH people GENERATE age;
both = UNION a, b;
STORE both INTO '$out/both';
