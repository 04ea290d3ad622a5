-- Keeps a topic of each category's ten best sellers in the last hour. Only changes are written:
-- a product that joins the ten or sells more or fewer, and a tombstone for one that drops out.
%default sales sales
%default best  best-sellers

SET batch.interval '1m';
sales = LOAD '$sales' USING KafkaLoader('format=json', 'time=at')
        AS (category:chararray, product:chararray, at:long, units:long);
STORE sales INTO 'sold' USING WindowStore();

sold   = LOAD 'sold,-1h,0' USING WindowStore();
totals = FOREACH (GROUP sold BY (category, product))
         GENERATE FLATTEN(group) AS (category, product), SUM(sold.units) AS units;
best   = FOREACH (GROUP totals BY category) {
    ranked = ORDER totals BY units DESC, product;
    ten    = LIMIT ranked 10;
    GENERATE FLATTEN(ten);
};
STORE best INTO '$best' USING KafkaStorage('format=json', 'emit=changes', 'key=product');
