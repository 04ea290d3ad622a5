people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
slashed = FOREACH people GENERATE name, CONCAT(city, '/x'), age;
STORE slashed INTO '$out/tree' USING org.apache.pig.piggybank.storage.MultiStorage('ignored', '1');
STORE people INTO '$out/tree_two' USING org.apache.pig.piggybank.storage.MultiStorage('x', '2,1', 'none', ',', 'true');
STORE slashed INTO '$out/tree_last' USING org.apache.pig.piggybank.storage.MultiStorage('x', '2', 'none', ',', 'true');
untyped = LOAD '$data/cities.tsv';
STORE untyped INTO '$out/tree_untyped' USING org.apache.pig.piggybank.storage.MultiStorage('x', '1', 'none', '|', 'true');
