-- Group by a key that is most of the row.
views = LOAD '$data/page_views' AS (user:chararray, action:int, timespent:int, query_term:chararray,
    ip_addr:long, timestamp:long, revenue:double, page_info:map[], page_links:{(link:map[])});
visits = FOREACH views GENERATE user, timespent, query_term, ip_addr, timestamp;
grouped = GROUP visits BY (user, query_term, ip_addr, timestamp);
result = FOREACH grouped GENERATE FLATTEN(group), SUM(visits.timespent);
STORE result INTO '$out/result';
