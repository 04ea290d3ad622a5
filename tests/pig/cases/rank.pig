people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
sorted_plain = RANK people;
STORE sorted_plain INTO '$out/sorted_plain';
by_age = RANK people BY age DESC;
STORE by_age INTO '$out/by_age';
dense_ranks = RANK people BY city, age DENSE;
STORE dense_ranks INTO '$out/dense_ranks';
named = FOREACH by_age GENERATE rank_people, name;
STORE named INTO '$out/named';
