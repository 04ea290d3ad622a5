people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
STORE people INTO '$out/tree_two' USING org.apache.pig.piggybank.storage.MultiStorage('x', '2,1', 'gz', ',', 'true');
