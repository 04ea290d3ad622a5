sound = LOAD '$data/files/sound.csv' USING org.apache.pig.piggybank.storage.CSVLoader();
STORE sound INTO '$out/sound';
odd = LOAD '$data/files/odd.csv' USING org.apache.pig.piggybank.storage.CSVLoader();
STORE odd INTO '$out/odd';
typed = LOAD '$data/files/sound.csv' USING org.apache.pig.piggybank.storage.CSVLoader() AS (name:chararray, note:chararray, n:chararray);
nulls = FOREACH typed GENERATE name, (note IS NULL ? 1 : 0), (n IS NULL ? 1 : 0);
STORE nulls INTO '$out/nulls';
