-- Every field of the `ads` events, from JSON to Parquet.
events = LOAD '$source' USING KafkaLoader('format=json') AS (
    user_id:chararray, page_id:chararray, ad_id:chararray, ad_type:chararray,
    event_type:chararray, event_time:datetime, ip_address:chararray);
STORE events INTO '$sink' USING ParquetStorage();
