SET output.compression.enabled true;
SET output.compression.codec org.apache.hadoop.io.compress.BZip2Codec;
people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
STORE people INTO '$out/people';
