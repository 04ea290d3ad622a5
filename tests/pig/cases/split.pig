people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
SPLIT people INTO young IF age < 32, northern IF city == 'oslo', others OTHERWISE;
STORE young INTO '$out/young';
STORE northern INTO '$out/northern';
STORE others INTO '$out/others';
SPLIT people INTO old IF age > 40, rest OTHERWISE ALL;
STORE rest INTO '$out/rest';
