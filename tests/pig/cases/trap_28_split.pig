people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
SPLIT people INTO a IF age > 20, b IF age > 30, c OTHERWISE;
STORE a INTO '$out/a';
STORE b INTO '$out/b';
STORE c INTO '$out/c';
