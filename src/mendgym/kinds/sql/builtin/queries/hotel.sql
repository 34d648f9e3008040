-- Give the ids of rooms with a rate under 100.
SELECT id FROM rooms WHERE rate < 100;

-- Name the guests with more than 300 points.
SELECT name FROM guests WHERE points > 300;

-- List the name and points of guests from Italy.
SELECT name, points FROM guests WHERE country = 'Italy';

-- Count the stays of at least 4 nights.
SELECT COUNT(*) FROM stays WHERE nights >= 4;

-- Give the lowest and the average room rate.
SELECT MIN(rate), AVG(rate) FROM rooms;

-- How many nights in total were stayed in May?
SELECT SUM(nights) FROM stays WHERE month = 'May';

-- Find the cheapest rate for the style 'double'.
SELECT MIN(rate) FROM rooms WHERE style = 'double';

-- What are the different room styles?
SELECT DISTINCT style FROM rooms;

-- Count the unique countries of the guests.
SELECT COUNT(DISTINCT country) FROM guests;

-- List guest names in reverse alphabetical order.
SELECT name FROM guests ORDER BY name DESC;

-- Give the ids of the 2 rooms with the lowest rate, lowest first.
SELECT id FROM rooms ORDER BY rate ASC LIMIT 2;

-- Show each country and how many guests it has.
SELECT country, COUNT(*) FROM guests GROUP BY country;

-- Which months have at least 10 nights in total?
SELECT month FROM stays GROUP BY month HAVING SUM(nights) >= 10;

-- Give the id and rate of rooms with no balcony.
SELECT id, rate FROM rooms WHERE balcony IS NULL;

-- Which guest names end with o?
SELECT name FROM guests WHERE name LIKE '%o';

-- Give the ids of stays of 3 to 7 nights.
SELECT id FROM stays WHERE nights BETWEEN 3 AND 7;

-- Give the ids of rooms with over 1 bed and a rate of at most 120.
SELECT id FROM rooms WHERE beds > 1 AND rate <= 120;

-- Name the guests who are from Spain or have no phone.
SELECT name FROM guests WHERE country = 'Spain' OR phone IS NULL;

-- For each stay, show the guest's name and the nights.
SELECT name, nights FROM stays JOIN guests ON guest_id = guests.id;

-- Give the ids of stays in rooms of style 'suite'.
SELECT stays.id FROM stays JOIN rooms ON room_id = rooms.id WHERE style = 'suite';

-- Show room ids with their stay months, keeping unused rooms.
SELECT rooms.id, month FROM rooms LEFT JOIN stays ON rooms.id = room_id;

-- Name the guests with fewer points than average.
SELECT name FROM guests WHERE points < (SELECT AVG(points) FROM guests);

-- Name the guests who have no stays.
SELECT name FROM guests WHERE id NOT IN (SELECT guest_id FROM stays);

-- Find the most nights in one stay by a guest from Japan.
SELECT MAX(nights) FROM stays JOIN guests ON guest_id = guests.id WHERE country = 'Japan';
