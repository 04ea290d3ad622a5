people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
cities = LOAD '$data/cities.tsv' AS (city:chararray, country:chararray, size:long);
rmf $out/a
STORE people INTO '$out/a';
rm $out/a
STORE cities INTO '$out/a';
cp $out/a $out/copied
mv $out/copied $out/moved
fs -mkdir -p $out/_scratch/deep;
fs -cp $out/a/part-* $out/_scratch/deep
fs -getmerge $out/a $out/_scratch/merged
sh cut -f 1 $out/_scratch/merged > $out/_scratch/names
names = LOAD '$out/_scratch/names';
deep = LOAD '$out/_scratch/deep';
STORE names INTO '$out/names';
STORE deep INTO '$out/deep';
exec;
fs -rm -r -f $out/_scr* $out/absent
quit
STORE people INTO '$out/never';
