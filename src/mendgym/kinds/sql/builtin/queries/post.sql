-- Give the ids of parcels with a weight over 10.
SELECT id FROM parcels WHERE weight > 10;

-- List the towns of depots with 8 or fewer staff.
SELECT town FROM depots WHERE staff <= 8;

-- Show the name and rating of couriers whose vehicle is a van.
SELECT name, rating FROM couriers WHERE vehicle = 'van';

-- Count the parcels whose status is not 'sent'.
SELECT COUNT(*) FROM parcels WHERE status != 'sent';

-- Find the average courier rating.
SELECT AVG(rating) FROM couriers;

-- What is the total staff in the north region?
SELECT SUM(staff) FROM depots WHERE region = 'north';

-- Give the largest weight among 'held' parcels.
SELECT MAX(weight) FROM parcels WHERE status = 'held';

-- Show the different depot regions.
SELECT DISTINCT region FROM depots;

-- List the unique vehicles of couriers rated at least 7.
SELECT DISTINCT vehicle FROM couriers WHERE rating >= 7;

-- List depot towns in ascending order of staff.
SELECT town FROM depots ORDER BY staff ASC;

-- Name the courier with the highest rating.
SELECT name FROM couriers ORDER BY rating DESC LIMIT 1;

-- Show each status with its number of parcels.
SELECT status, COUNT(*) FROM parcels GROUP BY status;

-- Which regions have a total staff below 23?
SELECT region FROM depots GROUP BY region HAVING SUM(staff) < 23;

-- Give the ids of parcels that have a note.
SELECT id FROM parcels WHERE note IS NOT NULL;

-- List the depot towns that end in 'port'.
SELECT town FROM depots WHERE town LIKE '%port';

-- Name the couriers rated from 5 to 8.
SELECT name FROM couriers WHERE rating BETWEEN 5 AND 8;

-- Give the ids of 'sent' parcels with a weight under 12.
SELECT id FROM parcels WHERE status = 'sent' AND weight < 12;

-- Name the couriers who use a truck or have no radio.
SELECT name FROM couriers WHERE vehicle = 'truck' OR radio IS NULL;

-- Show each parcel's id and its depot's town.
SELECT parcels.id, town FROM parcels JOIN depots ON depot_id = depots.id;

-- For each 'lost' parcel, give the courier's name.
SELECT name FROM couriers JOIN parcels ON couriers.id = courier_id WHERE status = 'lost';

-- Show depot towns with parcel weights, including depots with no parcels.
SELECT town, weight FROM depots LEFT JOIN parcels ON depots.id = depot_id;

-- List the towns of depots with the maximum staff.
SELECT town FROM depots WHERE staff = (SELECT MAX(staff) FROM depots);

-- Name the couriers with no parcels.
SELECT name FROM couriers WHERE id NOT IN (SELECT courier_id FROM parcels);

-- Sum the weight of parcels whose courier uses a bike.
SELECT SUM(weight) FROM parcels JOIN couriers ON courier_id = couriers.id WHERE vehicle = 'bike';
