people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
adults = FILTER people BY age >= 30;
STORE adults INTO '$out/first' USING PigStorage(',', '-schema');
exec
again = LOAD '$out/first' USING PigStorage(',');
second = FOREACH again GENERATE name, age + 1;
STORE second INTO '$out/second';
reread = LOAD '$out/second' AS (name:chararray, next:int);
third = FILTER reread BY next > 35;
STORE third INTO '$out/third';
