%default least 20
%declare column age
%declare test '$column > $least'
people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
-- $undefined is in a comment
result = FOREACH (FILTER people BY $test) GENERATE name, '${column}s', $1;
STORE result INTO '$out/result';
