-- Two nested filters.
views = LOAD '$data/page_views' AS (user:chararray, action:int, timespent:int, query_term:chararray,
    ip_addr:long, timestamp:long, revenue:double, page_info:map[], page_links:{(link:map[])});
times = FOREACH views GENERATE user, timestamp;
result = FOREACH (GROUP times BY user) {
    morning = FILTER times BY timestamp < 43200;
    later = FILTER times BY timestamp >= 43200;
    GENERATE group, COUNT(morning), COUNT(later);
}
STORE result INTO '$out/result';
