people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
ragged = LOAD '$data/ragged.tsv';
both = UNION ONSCHEMA people, ragged;
STORE both INTO '$out/both';
