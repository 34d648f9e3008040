-- Name the boats with more than 200 seats.
SELECT name FROM boats WHERE seats > 200;

-- Give the ids of trips whose fare is 35 at most.
SELECT id FROM trips WHERE fare <= 35;

-- List the name and speed of boats with the flag Malta.
SELECT name, speed FROM boats WHERE flag = 'Malta';

-- How many trips go to the port Naxos?
SELECT COUNT(*) FROM trips WHERE port = 'Naxos';

-- Find the total seats over all boats.
SELECT SUM(seats) FROM boats;

-- What is the lowest fare to Paros?
SELECT MIN(fare) FROM trips WHERE port = 'Paros';

-- Give the average speed of boats with under 200 seats.
SELECT AVG(speed) FROM boats WHERE seats < 200;

-- List the ports of the trips, each once.
SELECT DISTINCT port FROM trips;

-- Count the different boat flags.
SELECT COUNT(DISTINCT flag) FROM boats;

-- List boat names from fastest to slowest.
SELECT name FROM boats ORDER BY speed DESC;

-- Give the ports of the 3 cheapest trips, cheapest first.
SELECT port FROM trips ORDER BY fare ASC LIMIT 3;

-- Show each port and its highest fare.
SELECT port, MAX(fare) FROM trips GROUP BY port;

-- Which flags have 2 or more boats?
SELECT flag FROM boats GROUP BY flag HAVING COUNT(*) >= 2;

-- Name the boats without a cafe.
SELECT name FROM boats WHERE cafe IS NULL;

-- Which boat names begin with 'Sea'?
SELECT name FROM boats WHERE name LIKE 'Sea%';

-- Name the boats with a speed from 18 to 26.
SELECT name FROM boats WHERE speed BETWEEN 18 AND 26;

-- Give the ids of trips to Naxos with a fare above 40.
SELECT id FROM trips WHERE port = 'Naxos' AND fare > 40;

-- Name the boats with the flag Norway or at least 300 seats.
SELECT name FROM boats WHERE flag = 'Norway' OR seats >= 300;

-- Show each trip's id with the boat's name.
SELECT trips.id, name FROM trips JOIN boats ON boat_id = boats.id;

-- Give the fares of trips by boats with the flag Greece.
SELECT fare FROM trips JOIN boats ON boat_id = boats.id WHERE flag = 'Greece';

-- List boat names with their trip ports, keeping boats without trips.
SELECT name, port FROM boats LEFT JOIN trips ON boats.id = boat_id;

-- Name the boats with a below-average speed.
SELECT name FROM boats WHERE speed < (SELECT AVG(speed) FROM boats);

-- Name the boats that have no trips.
SELECT name FROM boats WHERE id NOT IN (SELECT boat_id FROM trips);

-- Give the ids of trips on boats with a speed over 22.
SELECT trips.id FROM trips JOIN boats ON boat_id = boats.id WHERE speed > 22;
