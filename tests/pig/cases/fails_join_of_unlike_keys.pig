people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
cities = LOAD '$data/cities.tsv' AS (city:chararray, country:chararray, size:long);
result = JOIN people BY age, cities BY city;
STORE result INTO '$out/result';
