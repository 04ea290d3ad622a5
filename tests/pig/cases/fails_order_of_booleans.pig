people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
a = FILTER people BY (boolean)age < true;
STORE a INTO '$out/a';
