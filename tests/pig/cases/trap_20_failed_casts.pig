a = LOAD '$data/people.tsv' AS (name:int, age:boolean, city:datetime, score:tuple(n:int));
STORE a INTO '$out/a';
